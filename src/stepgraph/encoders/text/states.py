"""The text encoders' states through the cache, for training, which reads the same documents many times."""

from stepgraph.compute.devices import device, has_bfloat16
from stepgraph.encoders.cache import Arrays, Cache
from stepgraph.encoders.pretrained import TEXT_ENCODERS
from stepgraph.encoders.text.tokens import token_states

_CACHE = Cache("tokens", "encoders/text/tokens.py", "encoders/text/frozen.py")


def stored_token_states(texts: tuple[str, ...], encoder: str, layers: int) -> Arrays:
    recipe = f"{texts!r} {TEXT_ENCODERS[encoder]} {layers} {device()} {has_bfloat16()}"
    return _CACHE.get(recipe, lambda: token_states(texts, encoder, layers))
