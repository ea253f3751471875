"""Label Studio's own Django settings, with one middleware added. Only its Python imports this."""

# Its last settings read these from Django while they are being imported, so these must be here first.
from core.settings.base import *  # type: ignore[import-not-found]  # noqa: F403
from core.settings.base import MIDDLEWARE

SENTRY_DSN = ""

from label_studio.core.settings.label_studio import *  # type: ignore[import-not-found]  # noqa: E402, F403

MIDDLEWARE.append("blind_middleware.HideOtherAnswers")
