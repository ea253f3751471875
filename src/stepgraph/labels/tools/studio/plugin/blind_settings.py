"""Label Studio's Django settings, with one middleware added. Only Label Studio's Python imports this."""

# Label Studio's final settings read these from Django during their import, so these must come first.
from core.settings.base import *  # type: ignore[import-not-found]  # noqa: F403
from core.settings.base import MIDDLEWARE

SENTRY_DSN = ""

from label_studio.core.settings.label_studio import *  # type: ignore[import-not-found]  # noqa: E402, F403

MIDDLEWARE.append("blind_middleware.HideOtherAnswers")
