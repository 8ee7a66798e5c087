"""Replaces secrets and personal details with placeholders. It goes by shape and context, so it is best effort."""

from oncetold.masking.levels import mask, mask_bluntly, mask_credentials
from oncetold.masking.quote import short_quote

__all__ = ["mask", "mask_bluntly", "mask_credentials", "short_quote"]
