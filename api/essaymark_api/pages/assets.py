"""The stylesheet, scripts and icon. They need no key, since the sign-in page uses them."""

import hashlib
from pathlib import Path

from fastapi import APIRouter, Response

from essaymark import reports
from essaymark.errors import NotFoundError

_FOLDER = Path(__file__).parent / "static"
_ASSETS = {
    "style.css": (reports.stylesheet() + (_FOLDER / "pages.css").read_text("utf-8"), "text/css"),
    "live.js": ((_FOLDER / "live.js").read_text("utf-8"), "text/javascript"),
    "drafts.js": ((_FOLDER / "drafts.js").read_text("utf-8"), "text/javascript"),
    "icon.svg": ((_FOLDER / "icon.svg").read_text("utf-8"), "image/svg+xml"),
}
_VERSION = hashlib.sha256(repr(_ASSETS).encode()).hexdigest()[:12]

router = APIRouter()


def asset(name: str) -> str:
    """Its address, which changes with its content, so that browsers may keep it for good."""
    return f"/assets/{name}?v={_VERSION}"


@router.get("/assets/{name}")
async def get_asset(name: str) -> Response:
    if name not in _ASSETS:
        raise NotFoundError(f"There is no asset {name!r}.")
    content, media_type = _ASSETS[name]
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(content, headers=headers, media_type=media_type)
