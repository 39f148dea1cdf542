"""What one client may ask of the service."""

from ramanlive.limits import MAX_MODEL_BYTES

MAX_PAGE_ITEMS = 10_000
MAX_WAIT_S = 600
MAX_WAITING_CLIENTS = 1_000
MAX_OPEN_STREAMS = 100
MAX_BODY_BYTES = 2**20
LARGE_BODY_BYTES = {"/v1/classify": 16 * 2**20, "/v1/models": MAX_MODEL_BYTES, "/v1/files": 256 * 2**20}
