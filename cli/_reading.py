from ramanlive.cli._options import AxisUnitOption, LaserNm

__all__ = ["AxisUnitOption", "LaserNm"]
