import threading
import webbrowser
from typing import Annotated

import typer

from ramanlive.cli._output import note
from ramanlive.cli.service._options import DataDir, Port


def command(
    port: Port = None,
    data_dir: DataDir = None,
    browser: Annotated[bool, typer.Option(help="Open the bench page.")] = True,
) -> None:
    """Try everything on a simulated bench, with no set-up and no network."""
    from ramanlive.api.server import Server, reserve_port, service_process
    from ramanlive.cli.service._waiting_page import WaitingPage
    from ramanlive.station.demo import demo_settings, demo_station
    from ramanlive.station.settings import default_data_dir

    def say(step: str) -> None:
        note(step)
        if waiting:
            waiting.step = step

    def ready(link: str) -> None:
        print(f"All data here is simulated. Ctrl-C stops the demo.\nBench page: {link}", flush=True)
        if waiting:
            waiting.link = link

    settings = demo_settings(data_dir or default_data_dir(demo=True), port)
    with reserve_port(settings) as listener, service_process():
        if waiting := WaitingPage() if browser else None:
            # A browser in the terminal would not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[waiting.url], daemon=True).start()
        with demo_station(settings, say) as station:
            Server(station, listener, ready).run_until_stopped()
