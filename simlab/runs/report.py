"""The report: one page that holds its figures and loads nothing."""

import base64
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from simlab.config.keys import Values, flatten, shown
from simlab.runs.figures import Drawing
from simlab.runs.formatting import heading, number, shown_table
from simlab.runs.names import safe_name
from simlab.runs.privacy import Privacy
from simlab.studies.result import Passage, Plot, Result, Table


def write_report(
    path: Path,
    result: Result,
    drawings: Mapping[int, Drawing],
    record: Values,
    privacy: Privacy,
    linked: Mapping[str, str] | None = None,
) -> None:
    """`drawings` holds the figures that were drawn, by the `id` of their `Plot`.

    A cell that is in `linked` becomes a link to the report in the folder that it maps to.
    """
    sections = [
        section
        for section in result.sections
        if any(not isinstance(item, Plot) or id(item) in drawings for item in section.items)
    ]
    page = _template().render(
        result=result,
        sections=sections,
        drawing_of=lambda plot: drawings.get(id(plot)),
        record=record,
        linked=linked or {},
        config={key: privacy.label(key, value) for key, value in flatten(record["config"]).items()},
        privacy=privacy,
    )
    path.write_text(page, "utf-8", errors="replace")


@jinja2.pass_context
def _finalize(context: Any, value: object) -> object:
    return context["privacy"].hide(value) if type(value) is str else value


@cache
def _template() -> jinja2.Template:
    """The report's page, compiled."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("simlab.runs"),
        autoescape=True,
        finalize=_finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(
        base64=lambda data: base64.b64encode(data).decode(),
        shown_table=shown_table,
        heading=heading,
        number=number,
        safe_name=safe_name,
        shown=shown,
    )
    pages.tests.update(
        table=lambda item: isinstance(item, Table),
        plot=lambda item: isinstance(item, Plot),
        passage=lambda item: isinstance(item, Passage),
    )
    return pages.get_template("report.html")
