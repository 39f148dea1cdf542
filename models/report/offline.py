"""A page of plots that fetches nothing, and whose own policy lets only its scripts run."""

import base64
import hashlib
from datetime import date
from importlib.resources import files
from typing import Any

import orjson

from ramanlive.models.metrics import shown


def offline_page(package: str, stem: str, data: object, /, **fields: Any) -> str:
    """Fill the package's template `stem`.html. Its script, `stem`.js, finds `data` in `plots_json`."""
    from jinja2 import Environment, StrictUndefined

    own = files(package)
    shared = files("plotly") / "package_data" / "plotly.min.js", files(__package__) / "plotting.js"
    scripts = [source.read_text("utf-8") for source in (*shared, own / f"{stem}.js")]
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["shown"] = shown
    return environment.from_string((own / f"{stem}.html").read_text("utf-8")).render(
        today=date.today(),
        # No "<" is left, so no text can end the script element that holds this.
        plots_json=orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("<", "\\u003c"),
        scripts=scripts,
        script_hashes=[base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts],
        **fields,
    )
