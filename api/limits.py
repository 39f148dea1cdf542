"""What one client may ask of the service."""

from ramanlive.limits import MAX_MODEL_BYTES

MAX_PAGE_ITEMS = 10_000
MAX_WAIT_S = 600
# Well under the 1,024 open files that a process usually gets.
MAX_CONNECTIONS = 800
MIN_NEW_CONNECTIONS = 64
MAX_IDLE_S = 75
MAX_WAITING_CLIENTS = 500
MAX_OPEN_STREAMS = 100
MAX_BODY_BYTES = 2**20
MAX_HELD_BODY_BYTES = 512 * 2**20
LARGE_BODY_BYTES = {
    "/v1/classify": 64 * 2**20,
    "/v1/models": MAX_MODEL_BYTES,
    "/v1/files": 256 * 2**20,
    "/v1/transfer": 32 * 2**20,
}
