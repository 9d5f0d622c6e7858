"""A control for each key and group, made from the experiment's schema."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import yaml
from nicegui import ui

from simlab.app.commands import defaults_of
from simlab.app.work import Work, as_list
from simlab.config.experiments import question
from simlab.config.keys import Key, Values, shown

Choose = Callable[[Values], object]
"""Sets keys, and has the files read again."""


def label_of(name: str) -> str:
    return name.replace(".", ": ").replace("_", " ").capitalize()


def controls(work: Work, names: list[str], choose: Choose) -> None:
    """The controls of some keys and groups, each above its meaning and its default."""
    choices, groups = work.choices, work.experiment.groups
    defaults, options = defaults_of(work.experiment.name)
    for name in choices.keys() & groups.keys():
        defaults = defaults | groups[name].values(choices[name])
    with ui.element("div").classes("w-full grid md:grid-cols-2 gap-x-8 gap-y-3"):
        for name in names:
            with ui.column(align_items="stretch").classes("gap-0 min-w-0"):
                if name in groups:
                    files = groups[name].options.items()
                    meanings = {n: f"{n}: {question(path.read_text('utf-8'))}" for n, path in files}
                    chosen = choices.get(name, options.get(name))
                    group = ui.select(meanings, label=label_of(name), value=chosen)
                    group.on_value_change(lambda event, name=name: choose({name: event.value}))
                    continue
                key = work.keys[name]
                _entries(work, key, choose) if key.is_mapping else _control(key, choices, choose)
                ui.label(_meaning(key, defaults.get(name, key.default))).classes("hint")


def _meaning(key: Key, default: object) -> str:
    meaning = (key.field.description or "").replace("`", "")
    if key.is_mapping or (key.is_list and not key.choices):
        meaning += f" Press Enter after each {'name=value' if key.is_mapping else 'value'}."
    return meaning if default in (None, [], {}) else f"{meaning} If empty: {shown(default)}."


def _control(key: Key, choices: Values, choose: Choose) -> None:
    def set_to(given: Any) -> None:
        choose({key.name: _typed(key, given)})

    texts = [shown(value) for value in as_list(choices.get(key.name))]
    options = [shown(choice) for choice in key.choices] + ["true", "false"] * (bool in key.parts)
    if not (key.is_list or options):
        ui.input(label_of(key.name), value="".join(texts)).on("change", lambda e: set_to(e.args))
        return
    select = ui.select(
        list(dict.fromkeys([*options, *texts])),
        label=label_of(key.name),
        value=texts if key.is_list else next(iter(texts), None),
        multiple=key.is_list,
        clearable=True,
        new_value_mode="add" if {int, float, str} & {*key.parts} and not key.takes_code else None,
        on_change=lambda event: set_to(event.value),
    ).props("use-chips" * key.is_list)
    if not options:
        _keep_typed_text(select)


def _keep_typed_text(chips: ui.select | ui.input_chips) -> None:
    """Text that is left without Enter becomes a chip too, or a run would silently lack it."""

    def keep(text: str | None) -> None:
        if text and text not in chips.value:
            chips.value = [*chips.value, text]
            if isinstance(chips, ui.select):
                chips.set_options([*chips.options, text])

    chips.on("focusout", lambda event: keep(event.args), js_handler="e => emit(e.target.value)")


def _entries(work: Work, key: Key, choose: Choose) -> None:
    """A mapping such as `where`, as chips of the form `group=aphasia`."""
    prefix = f"{key.name}."

    def entries() -> dict[str, str]:
        own = ((name, value) for name, value in work.choices.items() if name.startswith(prefix))
        return {f"{name.removeprefix(prefix)}={shown(value)}": name for name, value in own}

    def set_to(texts: list[str]) -> None:
        before = entries()
        added = (text.partition("=") for text in texts if text not in before)
        removed: Values = {name: None for text, name in before.items() if text not in texts}
        choose(removed | {prefix + n.strip(): v.strip() for n, _, v in added})

    chips = ui.input_chips(label_of(key.name), value=list(entries()))
    chips.on_value_change(lambda event: set_to(event.value))
    _keep_typed_text(chips)


def _typed(key: Key, given: Any) -> object:
    """What was typed, as the value of a key; None for nothing. The schema checks it later."""
    if isinstance(given, list):
        return [_typed(key, each) for each in given] or None
    if given and not key.is_text:
        with suppress(yaml.YAMLError, ValueError):  # the latter for a date such as 2020-13-45
            if isinstance(number := yaml.safe_load(given), bool | int | float):
                return number
    return given or None
