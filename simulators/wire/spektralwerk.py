"""A Silicann Spektralwerk Core, as its maker's client describes it, but with the bench's Raman optics."""

from ramanlive.simulators import spectrograph as optics
from ramanlive.simulators.bench import SimulatedBench
from ramanlive.simulators.wire.scpi import ScpiDevice, parameter

_EXPOSURE = "MEASure:SPECtrum:CONFig:EXPosure:TIME"
_AVERAGES = "MEASure:SPECtrum:CONFig:AVERage:NUMBer"


class SpektralwerkDevice(ScpiDevice):
    """It starts with averaging on, as other software may leave it."""

    title = "A Spektralwerk SCPI spectrometer"
    url_template = "scpi:TCPIP::127.0.0.1::{port}::SOCKET"
    own_faults = ("stale",)
    hangs_up_after_reply = True

    def __init__(self, bench: SimulatedBench) -> None:
        self.serial = f"SIM-W{bench.seed}"
        self.wavelengths_nm = bench.spectrograph.makers_axis_nm
        self.exposure_s = 0.1
        self.averages = 4
        self._last_spectrum = ""
        super().__init__(
            bench,
            {
                "*IDN?": lambda _: f"Simulated,Spektralwerk Core,{self.serial},1.0",
                "DEVice:SPECtrometer:ARRay:PCOunt?": lambda _: str(optics.PIXELS),
                "DEVice:SPECtrometer:ARRay:PEAK?": lambda _: f"{optics.FULL_SCALE:.0f}",
                "DEVice:SPECtrometer:PIXels:WAVelengths?": self._wavelengths,
                _EXPOSURE: self._set_exposure,
                f"{_EXPOSURE}?": lambda _: str(self.exposure_s),
                f"{_EXPOSURE}:MINimum?": lambda _: str(optics.MIN_EXPOSURE_S),
                f"{_EXPOSURE}:MAXimum?": lambda _: str(optics.MAX_EXPOSURE_S),
                f"{_EXPOSURE}:DEFault?": lambda _: "0.1",
                f"{_EXPOSURE}:UNIT?": lambda _: "s",
                _AVERAGES: self._set_averages,
                f"{_AVERAGES}?": lambda _: str(self.averages),
                "MEASure:SPECtrum:REQuest:RAW?": self._raw_spectrum,
            },
        )

    def can_commit(self, fault: str, request: str) -> bool:
        if fault == "stale":
            return "RAW?" in request.upper() and bool(self._last_spectrum)
        return super().can_commit(fault, request)

    def _wavelengths(self, _: str) -> str:
        return ",".join(f"{wavelength:.5f}" for wavelength in self.wavelengths_nm)

    def _set_exposure(self, text: str) -> None:
        self.exposure_s = parameter(text, optics.MIN_EXPOSURE_S, optics.MAX_EXPOSURE_S)

    def _set_averages(self, text: str) -> None:
        self.averages = int(parameter(text, 1, 1000))

    def _raw_spectrum(self, _: str) -> str:
        if self.committing != "stale":
            counts = self.bench.spectrometer.expose(self.exposure_s, self.stopping).counts
            pixels = ",".join(map(str, counts.astype(int).tolist()))
            self._last_spectrum = f"{self.bench.clock.now_s():.6f},{pixels}"
        return self._last_spectrum
