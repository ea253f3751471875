"""The frozen text encoders, against transformers' own."""

from unittest.mock import patch

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import BertConfig, BertModel

from stepgraph.encoders.pretrained import TEXT_ENCODERS
from stepgraph.encoders.text import tokens
from stepgraph.encoders.text.frozen import FrozenEncoder
from stepgraph.encoders.text.network import text_encoder, tokenizer

ENCODERS = ["minilm", "distilroberta"]
TEXTS = ("Chop the 🧅 shallots, then purée them.", "", "Wait <s> [SEP] a while.")


@pytest.mark.parametrize("name", ENCODERS)
@torch.inference_mode()
def test_tokens_and_states_are_those_of_transformers(name):
    theirs = [tokenizer(name)(text, return_offsets_mapping=True, return_tensors="pt") for text in TEXTS]
    network = text_encoder(name, 2)
    expected = torch.cat([network(encoded["input_ids"]).last_hidden_state[0] for encoded in theirs])
    exact = FrozenEncoder(TEXT_ENCODERS[name].folder(), 2, "cpu", torch.float32)
    passages = [encoded["input_ids"][0].tolist() for encoded in theirs]
    torch.testing.assert_close(exact(passages), expected, atol=1e-4, rtol=0)

    ours = tokens.token_states(TEXTS, name, 2)
    assert ours["span"].tolist() == [
        span for encoded in theirs for span in encoded["offset_mapping"][0].tolist()
    ]
    assert np.bincount(ours["text"]).tolist() == list(map(len, passages))
    assert torch.cosine_similarity(torch.from_numpy(ours["states"]).float(), expected).min() > 0.999


@torch.inference_mode()
def test_weights_under_berts_first_names_are_read(tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 16, "num_attention_heads": 2, "num_hidden_layers": 11}
    network = BertModel(config := BertConfig(vocab_size=9, **sizes)).eval()
    config.save_pretrained(tmp_path)
    renamed = {
        f"bert.{name}".replace("Norm.weight", "Norm.gamma").replace(
            "Norm.bias", "Norm.beta"
        ): weight.normal_()
        for name, weight in network.state_dict().items()
    }
    safetensors.torch.save_file(renamed, tmp_path / "model.safetensors")
    expected = network(torch.tensor([[1, 5, 2]]), output_hidden_states=True).hidden_states[2][0]
    torch.testing.assert_close(FrozenEncoder(tmp_path, 2, "cpu", torch.float32)([[1, 5, 2]]), expected)


@pytest.mark.parametrize("name", ENCODERS)
@given(texts=st.lists(st.text("ab ,1", max_size=40), min_size=1, max_size=4), passage=st.integers(1, 9))
def test_every_character_of_a_text_is_in_a_token_however_it_is_cut(name, texts, passage):
    with patch.multiple(tokens, PASSAGE=passage, BATCH=10):
        read = tokens.token_states.__wrapped__(tuple(texts), name, 1)
    assert len(read["states"]) == len(read["text"]) and np.isfinite(read["states"]).all()
    for number, text in enumerate(texts):
        spans = read["span"][read["text"] == number]
        assert "".join(text[start:end] for start, end in spans).replace(" ", "") == text.replace(" ", "")
