"""A real JupyterLab on loopback, driven through Chromium. The browser tests use it too."""

import ast
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import nbformat
from playwright.sync_api import Browser, Locator, Page, Route, expect, sync_playwright

from gaworkbench.labs.picture import WIDTH

PATIENCE = 300_000  # Milliseconds; a notebook may have to compile its kernels on a busy machine.
_QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
_KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
_EVALUATE = f"""async (expression) => {{
    const request = {_KERNEL}.requestExecute({{code: "", silent: true, user_expressions: {{value: expression}}}});
    return (await request.done).content.user_expressions.value;
}}"""
# Timed inside the page, so that the driver's own round trips do not count.
_TIME_NEXT_RUN = """(view) => {
    window.nextRun = new Promise((resolve) => document.addEventListener("keydown", () => {
        const [pressed, times] = [performance.now(), []];
        const before = view.ticket;
        view.addEventListener("gw-shown", function note({detail: state}) {
            if (state.is_stale || state.ticket === before) return;
            times.push(performance.now() - pressed);
            if (!state.is_done) return;
            view.removeEventListener("gw-shown", note);
            resolve([times[0], times.at(-1)]);
        });
    }, {once: true, capture: true}));
}"""
_WATCH_TICKETS = """addEventListener("gw-shown", ({target, detail: state}) => {
    if (state.is_done) target.ticket = state.ticket;
})"""


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in _QUIET)]
        yield playwright.chromium.launch(executable_path=find_chromium(), args=flags)


def offline_page(browser: Browser, refused: list[str]) -> Page:
    """A 1,280-pixel window. Requests that would leave this machine are refused, and listed."""

    def refuse(route: Route) -> None:
        refused.append(route.request.url)
        route.abort()

    page = browser.new_page(viewport={"width": 1280, "height": 1100})
    page.set_default_timeout(PATIENCE)
    page.route(lambda url: not url.startswith("file:") and urlsplit(url).hostname != "127.0.0.1", refuse)
    return page


@contextmanager
def jupyterlab(folder: Path) -> Iterator[str]:
    """Serve a folder, with settings of its own; yield the address of a notebook, with {} for its name."""
    private, token = folder / ".jupyter", secrets.token_hex(16)
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    options = {
        "ip": "127.0.0.1",
        "port": 0,
        "ServerApp.open_browser": False,
        "ServerApp.allow_root": True,
        "IdentityProvider.token": token,
        "LabApp.open_browser": False,
        "LabApp.expose_app_in_browser": True,
        "LabApp.news_url": None,
        "LabApp.extension_manager": "readonly",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    }
    settings = private / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    log = private / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *(f"--{name}={value}" for name, value in options.items())],
            cwd=folder,
            env=os.environ | {name: str(private / name) for name in names},
            stdout=output,
            stderr=output,
        )
    try:
        yield f"http://127.0.0.1:{_port(server, private, log)}/lab/tree/{{}}?reset&token={token}"
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):  # It can hang after a page has restarted its kernel.
            server.wait(10)
        server.kill()
        server.wait()


def _port(server: subprocess.Popen[bytes], private: Path, log: Path) -> int:
    for _ in range(PATIENCE // 200):
        if server.poll() is not None:
            break
        if "is running at" in log.read_text():
            return int(json.loads(next(private.glob("*/jpserver-*.json")).read_text())["port"])
        time.sleep(0.2)
    raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")


def write_lab_notebook(folder: Path, code: str) -> str:
    """Write a notebook of one cell, whose code defines `lab`, and return its name."""
    cell = nbformat.v4.new_code_cell(f"from gaworkbench import grids, labs, operators, routes, slime\n{code}\nlab")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    name = f"{secrets.token_hex(4)}.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), folder / name)
    return name


class LiveNotebook:
    """A notebook that has been opened and run, and the lab in it."""

    def __init__(self, page: Page, address: str, name: str) -> None:
        self.page = page
        page.add_init_script(_WATCH_TICKETS)
        page.goto(address.format(quote(name)))
        page.wait_for_function(f"{_KERNEL}?.connectionStatus === 'connected' && {_KERNEL}.status === 'idle'")
        page.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells')")
        self.errors: list[str] = page.evaluate(
            """() => window.jupyterapp.shell.currentWidget.model.toJSON().cells.flatMap((cell) => cell.outputs ?? [])
                .filter((output) => output.output_type === "error").map((error) => `${error.ename}: ${error.evalue}`)"""
        )
        if self.errors:
            raise RuntimeError(f"{name} failed: {self.errors}")
        page.evaluate(  # JupyterLab draws only the cells in view.
            """() => {
                const notebook = window.jupyterapp.shell.currentWidget.content;
                const shown = (cell) => JSON.stringify(cell.outputs ?? []).includes('"Lab(');
                notebook.activeCellIndex = notebook.model.toJSON().cells.findIndex(shown);
                return notebook.scrollToItem(notebook.activeCellIndex, "end");
            }"""
        )
        self.lab = page.locator(".gw-lab").first
        self.view, self.map, self.status, self.doing, self.message = (
            self.lab.locator(f".gw-{name}") for name in ("view", "map", "status", "doing", "message")
        )
        self.map.evaluate("(map) => map.scrollIntoView({block: 'center'})")

    def value(self, expression: str) -> Any:
        """Evaluate Python in the notebook's kernel; the value's repr has to be a literal."""
        answer = self.page.evaluate(_EVALUATE, f"repr({expression})")
        if answer["status"] != "ok":
            raise RuntimeError(f"{expression}: {answer['ename']}: {answer['evalue']}")
        return ast.literal_eval(ast.literal_eval(answer["data"]["text/plain"]))

    def keep_busy(self, code: str) -> None:
        """Start this code in the kernel, and do not wait for it."""
        self.page.evaluate(f"(code) => void {_KERNEL}.requestExecute({{code}})", code)

    def handle(self, label: str) -> Locator:
        return self.lab.locator(".widget-slider", has_text=label).locator(".noUi-handle")

    def button(self, label: str) -> Locator:
        return self.lab.get_by_role("button", name=label)

    @contextmanager
    def new_run(self) -> Iterator[None]:
        """After the block, wait until the run that it caused has ended and is shown."""
        before = self.value("lab._ticket")
        yield
        while self.value("lab._ticket") == before:
            self.page.wait_for_timeout(20)
        self.settle()

    def settle(self) -> None:
        ticket = self.value("(lab.error, lab._ticket)[1]")
        expect(self.view).to_have_js_property("ticket", ticket, timeout=PATIENCE)

    def press(self, label: str, key: str) -> list[float]:
        """Press a key on a slider. Return the milliseconds until the new run's first picture, and until its last."""
        self.view.evaluate(_TIME_NEXT_RUN)
        self.handle(label).press(key)
        return list(self.page.evaluate("window.nextRun"))

    def pixels(self, *points: tuple[float, float]) -> list[tuple[float, float]]:
        """Where points in the map's own coordinates lie in the window."""
        on_map = self.value(f"lab._to_pixels.transform({list(points)}).tolist()")
        self.map.scroll_into_view_if_needed()
        box = self.map.bounding_box()
        assert box
        return [(box["x"] + x * box["width"] / WIDTH, box["y"] + y * box["width"] / WIDTH) for x, y in on_map]

    def drag(self, *points: tuple[float, float]) -> None:
        """Drag the mouse through points in the map's own coordinates; one point is a click."""
        first, *rest = self.pixels(*points)
        with self.new_run():
            self.page.mouse.move(*first)
            self.page.mouse.down()
            for point in rest:
                self.page.mouse.move(*point, steps=8)
            self.page.mouse.up()

    def close(self) -> None:
        self.page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        self.page.close()
