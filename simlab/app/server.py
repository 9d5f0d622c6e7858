"""The server: who may reach it, and the files that go in and out."""

import os
import secrets
import socket
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from nicegui import app, run, ui
from starlette.datastructures import Headers, UploadFile

from simlab.app import commands, files, pages
from simlab.app.work import HOME, every_work
from simlab.errors import UserError

# The browser is told to load nothing from elsewhere, and to tell nobody the address.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
HEADERS = [("Content-Security-Policy", POLICY), ("Referrer-Policy", "same-origin")]


def run_server(open_browser: bool) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    host, token = f"127.0.0.1:{listener.getsockname()[1]}", secrets.token_urlsafe(24)
    address = f"http://{host}/{token}/"
    print(f"{address}\nYour work is kept in {HOME.absolute()}. Stop with Ctrl-C.", flush=True)
    os.environ["OTEL_SDK_DISABLED"] = "true"  # whatever the machine says, FastAPI reports to nobody
    api = FastAPI(openapi_url=None)
    app.on_shutdown(commands.cancel_all)
    ui.page("/", language="en-US")(pages.home)
    # Reading a large file can keep the server from answering for some seconds.
    ui.page("/work/{name}", language="en-US", reconnect_timeout=60)(pages.work_page)
    ui.run_with(api, mount_path=f"/{token}", title="simlab", show_welcome_message=False)
    HOME.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=HOME.absolute()) as private:
        if open_browser:  # through a file, as other users can see a program's arguments
            launcher = Path(private, "open.html")
            launcher.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
            webbrowser.open(launcher.as_uri())
        config = uvicorn.Config(_guarded(api, host, token), log_level="warning", headers=HEADERS)
        uvicorn.Server(config).run([listener])


def _guarded(api: FastAPI, host: str, token: str) -> Callable[..., Awaitable[None]]:
    """Let in only what has the token in its path, and comes from no other site's page."""

    async def guard(scope: dict, receive: Callable, send: Callable) -> None:
        if scope["type"] != "lifespan":
            headers, offered = Headers(scope=scope), scope["path"][: len(token) + 2]
            known = secrets.compare_digest(offered.encode(), f"/{token}/".encode())
            own = headers.get("origin", f"http://{host}") == f"http://{host}"
            if not (known and own and headers.get("host") == host):
                refusal = PlainTextResponse("Open the address that simlab printed.", 403)
                return await refusal(scope, receive, send)
        return await api(scope, receive, send)

    return guard


@app.post("/work/{name}/{key}")
async def _upload(name: str, key: str, request: Request) -> Response:
    """Store a form's files, and go back to the page with any message."""
    work, query = every_work().get(name), ""
    if int(request.headers.get("content-length", files.MAX_FORM)) >= files.MAX_FORM:
        raise HTTPException(413, files.TOO_LARGE)
    if work is None or commands.stage(work) != "not run":
        raise HTTPException(409, "This work has been run, or deleted.")
    async with request.form(max_files=files.MAX_FILES) as form:
        parts = [part for part in form.getlist("files") if isinstance(part, UploadFile)]
        try:
            await run.io_bound(work.add, key, [(part.filename or "", part.file) for part in parts])
        except UserError as error:
            query = f"?{urlencode({'message': error})}"
    return RedirectResponse(f"../{name}{query}", 303)


@app.get("/work/{name}/results/{file:path}")
def _result(name: str, file: str) -> Response:
    """The report, and as downloads the files that it links to. None enters the browser's cache."""
    work = every_work().get(name)
    if work is None or (path := work.results / file) not in work.results.rglob("*.*"):
        raise HTTPException(404)
    saved_as = None if path.suffix == ".html" else path.name
    return FileResponse(path, filename=saved_as, headers={"Cache-Control": "no-store"})
