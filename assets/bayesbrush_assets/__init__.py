"""The icon and the sample images. CREDITS.md says where each comes from."""

from pathlib import Path

FOLDER = Path(__file__).parent
