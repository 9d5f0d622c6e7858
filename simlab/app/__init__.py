"""A page on the user's own computer. It writes an experiment file, and runs the command on it."""

from importlib.util import find_spec

from simlab.errors import UserError


def serve(open_browser: bool = True) -> int:
    """Serve the page until it is stopped, and return the exit status."""
    if find_spec("nicegui") is None:
        raise UserError('The page needs an extra. In simlab\'s folder, run: pip install ".[app]"')
    from simlab.app.server import run_server

    run_server(open_browser)
    return 0
