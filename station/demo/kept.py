"""The demo's model and alignment. The same source always gives the same, so each install makes them once."""

import hashlib
import math
import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
from pydantic import TypeAdapter, ValidationError

import ramanlive
from ramanlive.arrays import Picture
from ramanlive.errors import InputError
from ramanlive.files import replacing
from ramanlive.models import TrainSettings, load_model, train
from ramanlive.models.training.recipes import recipes_for
from ramanlive.models.training.rehearsal import rehearse
from ramanlive.processing.imaging.alignment import Alignment, align, find_spot
from ramanlive.simulators import CLASSES, SimulatedBench
from ramanlive.station.bench.devices import SIMULATED_POWER_MW
from ramanlive.station.demo.cohort import simulate_cohort


def demo_model(say: Callable[[str], None]) -> bytes:
    path = _cache_path(".rlm")
    with suppress(InputError):
        return load_model(path).to_bytes()
    say("Compiling, and simulating a cohort. Only the first start needs this")
    other_core = multiprocessing.get_context("spawn").Process(target=rehearse, daemon=True)
    other_core.start()
    cohort, settings = simulate_cohort(), TrainSettings(severity=CLASSES)
    demo_alignment()
    for recipe in recipes_for(settings, many_groups=True):
        recipe.fit(cohort).apply(cohort[:1])
    other_core.join()
    say("Training on the simulated cohort")
    return _keep(path, train(cohort, settings).to_bytes())


def demo_alignment() -> Alignment:
    """Found as the station would, on a twin of the demo's bench that keeps nobody waiting."""
    path, document = _cache_path(".json"), TypeAdapter(Alignment)
    with suppress(OSError, ValidationError):
        return document.validate_json(path.read_bytes())
    bench, never = SimulatedBench(time_scale=math.inf), threading.Event()

    def picture_at(x_um: float, y_um: float) -> Picture:
        bench.stage.move_to(x_um, y_um, never)
        return bench.camera.capture(never)

    bench.place("tissue section", 0)
    dark = picture_at(0, 0)
    bench.laser.turn_on(SIMULATED_POWER_MW)
    spot_px = find_spot(dark, picture_at(0, 0))
    bench.laser.turn_off()
    assert spot_px
    return document.validate_json(_keep(path, document.dump_json(align(picture_at, spot_px))))


def _cache_path(suffix: str) -> Path:
    source = b"".join(file.read_bytes() for file in sorted(Path(ramanlive.__file__).parent.rglob("*.py")))
    name = f"demo-{hashlib.sha256(source).hexdigest()[:16]}{suffix}"
    return platformdirs.user_cache_path("ramanlive", False) / name


def _keep(path: Path, content: bytes) -> bytes:
    with suppress(OSError, InputError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return content
