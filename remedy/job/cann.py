"""The CANN and ATB that are in force in a place."""

from __future__ import annotations

import re

from remedy.formats.hardware.ascend import package_version
from remedy.job.places import Place


def cann_in_use(place: Place) -> str | None:
    """Its folder, unless the variables name none that exists."""
    variables = place.variables
    named = variables.get("ASCEND_HOME_PATH") or variables.get("ASCEND_TOOLKIT_HOME")
    folder = named or variables.get("ASCEND_OPP_PATH", "").removesuffix("/opp")
    return folder if folder in place.sight.paths else None


def cann_version(place: Place) -> str | None:
    folder = cann_in_use(place)
    texts = (text for path, text in place.sight.files.items() if folder and path.startswith(f"{folder}/"))
    return next(filter(None, map(package_version, texts)), None)


def atb_abi(place: Place) -> str | None:
    found = re.search(r"cxx_abi_([01])", place.variables.get("ATB_HOME_PATH", ""))
    return found[1] if found else None
