"""Our BART, against transformers' own."""

import pytest
import torch

from stepgraph.encoders.pretrained import BART
from stepgraph.encoders.text.bart import START, STOP, Bart, pieces_of


@pytest.mark.slow
@torch.inference_mode()
def test_it_gives_the_same_states_whole_and_a_piece_at_a_time():
    from transformers import BartConfig, BartModel

    config = BartConfig(
        d_model=768, encoder_layers=2, decoder_layers=2, encoder_ffn_dim=3072, decoder_ffn_dim=3072
    )
    config.encoder_attention_heads = config.decoder_attention_heads = 12
    theirs, ours = BartModel.from_pretrained(BART.folder(), config=config), Bart(2, 2, 0.1).eval()
    words = [piece for word in pieces_of(["Whisk", "the", "eggs"]) for piece in word]
    pieces, mask = (
        torch.tensor([[START, *words, STOP, 1, 1]]),
        torch.tensor([[True] * (len(words) + 2) + [False] * 2]),
    )
    expected = theirs(pieces, mask, decoder_input_ids=pieces[:, :4]).last_hidden_state

    states = ours.encoder.placed(ours.shared(pieces))
    for layer in ours.encoder.layers:
        states = layer(states, states, mask)
    memories = ours.memories(states)
    for length in (4, 1):
        past, decoded = [None, None], []
        for first in range(0, 4, length):
            states = ours.decoder.placed(ours.shared(pieces[:, first : first + length]), first)
            for number, layer in enumerate(ours.decoder.layers):
                states, past[number] = layer(states, memories[number], mask, past[number])
            decoded.append(states)
        torch.testing.assert_close(torch.cat(decoded, 1), expected, atol=1e-4, rtol=1e-4)
