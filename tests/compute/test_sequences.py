import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from stand_in_gpu import stand_in_gpu
from torch.nn.utils.rnn import pad_sequence

from stepgraph.compute.sequences import Lstm, pad_rows, run_bilstm
from stepgraph.compute.tensors import moved


@given(lengths=st.lists(st.integers(0, 5), min_size=1, max_size=4))
def test_padding_is_that_of_torch(lengths):
    rows = torch.arange(2.0 * sum(lengths)).view(-1, 2)
    assert pad_rows(rows, lengths, -1).equal(pad_sequence(rows.split(lengths), True, -1))


@pytest.mark.parametrize("lengths", [[1], [3, 1, 5], [4, 4]])
def test_a_batch_gets_the_states_and_gradients_of_each_sequence_alone(lengths):
    torch.manual_seed(0)
    lstm, rows = Lstm(3, 4, bidirectional=True), torch.randn(sum(lengths), 3, requires_grad=True)
    alone = pad_sequence([lstm(sequence)[0] for sequence in rows.split(lengths)], batch_first=True)
    batched, inputs = run_bilstm(lstm, rows, lengths), [rows, *lstm.parameters()]
    torch.testing.assert_close(batched, alone)
    torch.testing.assert_close(
        *(torch.autograd.grad(states.square().sum(), inputs) for states in (batched, alone))
    )


@pytest.mark.parametrize("lengths", [[1], [3, 1, 5], [4, 4]])
def test_a_gpus_packed_batch_gets_the_cpus_states(lengths):
    torch.manual_seed(0)
    lstm, rows = Lstm(3, 4, bidirectional=True), torch.randn(sum(lengths), 3)
    expected = run_bilstm(lstm, rows, lengths)
    with stand_in_gpu() as stand_in:
        states = run_bilstm(lstm.to("cuda"), moved(rows, "cuda"), lengths).cpu()
    assert stand_in.calls["lstm"] == 1  # The CPU's way takes two.
    torch.testing.assert_close(states, expected)
