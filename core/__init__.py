"""Live Raman diagnosis: from the spectrometer to a validated model."""

from ramanlive.errors import InputError, RamanliveError
from ramanlive.formats import read
from ramanlive.reasons import Reason
from ramanlive.spectra import Spectra

__version__ = "0.1.0"
__all__ = ["InputError", "RamanliveError", "Reason", "Spectra", "__version__", "read"]
