"""BART as a pointer generator: the network of BARTNER (Yan et al., 2021) and H-Index (Yu et al., 2023)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from stepgraph.encoders.text.bart import SIZE, START, STOP, Bart, pieces_of
from stepgraph.encoders.text.layers import Memory

# These are the outputs that are not pointers. Output `FIRST_POINTER + n` points at word n.
END, TYPE, GROUNDED, UNGROUNDED, FIRST_POINTER = range(5)
NAMES = ["object", "in the image", "not in the image"]
FREE, EITHER = -1, -2  # In a script, these leave the decoder any output, or the two indicators.
BARRED = -1e4
KEY_DROPOUT = 0.3


class Batch(NamedTuple):
    pieces: Tensor
    mask: Tensor
    word_starts: Tensor
    word_mask: Tensor
    regions: Tensor
    region_mask: Tensor


class Source(NamedTuple):
    """What the decoder reads of a batch."""

    memories: list[Memory]  # one for each layer
    mask: Tensor
    embeddings: Tensor  # of each output, as it comes back in
    keys: Tensor
    allowed: Tensor
    region_keys: Tensor
    region_mask: Tensor


class GeneratorNetwork(nn.Module):
    def __init__(self, bart: Bart, region_size: int | None, has_indicators: bool) -> None:
        super().__init__()
        self.bart, self.has_indicators, words = bart, has_indicators, bart.shared.weight
        names = [[STOP], *([piece for word in pieces_of(name.split()) for piece in word] for name in NAMES)]
        self.specials = nn.Parameter(torch.stack([words[pieces].mean(0) for pieces in names]))
        self.key = nn.Sequential(
            nn.Linear(SIZE, SIZE), nn.Dropout(KEY_DROPOUT), nn.ReLU(), nn.Linear(SIZE, SIZE)
        )
        self.region = region_size and nn.Sequential(nn.LayerNorm(region_size), nn.Linear(region_size, SIZE))

    def encode(self, batch: Batch) -> Source:
        embedded = self.bart.shared(batch.pieces)
        regions = self.region(batch.regions) if self.region else embedded[:, :0]
        region_mask = batch.region_mask[:, : regions.shape[1]]
        states = torch.cat([regions, self.bart.encoder.placed(embedded)], 1)
        mask = torch.cat([region_mask, batch.mask], 1)
        for layer in self.bart.encoder.layers:
            states = layer(states, states, mask)

        region_states, piece_states = states.split([regions.shape[1], embedded.shape[1]], 1)
        words, word_states = (
            x.take_along_dim(batch.word_starts[..., None], 1) for x in (embedded, piece_states)
        )
        specials = self.specials.expand(len(words), -1, -1)
        in_use = torch.arange(FIRST_POINTER, device=mask.device) < (
            FIRST_POINTER if self.has_indicators else 2
        )
        return Source(
            self.bart.memories(states),
            mask,
            torch.cat([specials, words], 1),
            torch.cat([specials, (words + self.key(word_states)) / 2], 1),
            torch.cat([in_use.expand(len(words), -1), batch.word_mask], 1),
            (regions + self.key(region_states)) / 2,
            region_mask,
        )

    def forward(self, source: Source, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of each output after the true ones before it, and of the regions there."""
        inputs = torch.cat([self._start(source), self._embedded(source, outputs[:, :-1])], 1)
        return self._logits(source, self._decode(source, inputs, 0, [None] * len(source.memories)))

    def generate(self, source: Source, script: Tensor) -> tuple[Tensor, Tensor]:
        """Decode greedily, where the script leaves a choice. Return the outputs and the regions' logits."""
        past: list[Memory | None] = [None] * len(source.memories)
        inputs, has_ended, outputs, regions = self._start(source), torch.zeros(len(script)).bool(), [], []
        for place, wanted in enumerate(script.T):
            logits, in_region = (
                x[:, 0] for x in self._logits(source, self._decode(source, inputs, place, past))
            )
            indicator = GROUNDED + logits[:, GROUNDED:FIRST_POINTER].argmax(1)
            chosen = torch.where(
                wanted == FREE, logits.argmax(1), torch.where(wanted == EITHER, indicator, wanted)
            )
            outputs.append(chosen.masked_fill(has_ended, END))
            regions.append(in_region)
            if (has_ended := outputs[-1] == END).all():
                break
            inputs = self._embedded(source, outputs[-1][:, None])
        return torch.stack(outputs, 1), torch.stack(regions, 1)

    def _start(self, source: Source) -> Tensor:
        return self.bart.shared.weight[START].expand(len(source.mask), 1, -1)

    def _embedded(self, source: Source, outputs: Tensor) -> Tensor:
        return source.embeddings.take_along_dim(outputs[..., None], 1)

    def _decode(self, source: Source, inputs: Tensor, first: int, past: list[Memory | None]) -> Tensor:
        """Return the decoder's states, and add them to `past`."""
        states = self.bart.decoder.placed(inputs, first)
        for number, layer in enumerate(self.bart.decoder.layers):
            states, past[number] = layer(states, source.memories[number], source.mask, past[number])
        return states

    def _logits(self, source: Source, states: Tensor) -> tuple[Tensor, Tensor]:
        return (
            (states @ source.keys.mT).float().masked_fill(~source.allowed[:, None], BARRED),
            (states @ source.region_keys.mT).float().masked_fill(~source.region_mask[:, None], BARRED),
        )
