"""A 1-D CNN over histories of shape (rows, channels, steps), oldest step first."""

from copy import deepcopy

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lodeflow import progress
from lodeflow.learning.arrays import Flags, Floats

Histories = NDArray[np.float32]
FILTERS = 16
BATCH_ROWS = 64
SCORING_ROWS = 8192
LEARNING_RATE = 3e-3


class HistoryNet(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.filters = nn.Sequential(
            nn.BatchNorm1d(channels),
            nn.Conv1d(channels, FILTERS, 5, padding="same"),
            nn.ReLU(),
            nn.Conv1d(FILTERS, FILTERS, 5, padding="same"),
            nn.ReLU(),
        )
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * FILTERS, 1))

    def forward(self, histories: Tensor) -> Tensor:
        found = self.filters(histories)
        # The mean says what the customer is like, and the last step what they did lately.
        logits: Tensor = self.head(torch.cat([found.mean(dim=2), found[:, :, -1]], dim=1))
        return logits.squeeze(1)


def train(
    training: tuple[Histories, Flags], validation: tuple[Histories, Flags], epochs: int, seed: int
) -> bytes:
    """The weights, as safetensors, of the epoch with the least validation loss."""
    histories, truth = torch.tensor(training[0]), torch.tensor(training[1]).float()
    validation_truth = torch.tensor(validation[1]).float()
    loss = nn.BCEWithLogitsLoss()
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        net = HistoryNet(histories.shape[1])
        optimiser = torch.optim.AdamW(net.parameters(), LEARNING_RATE)
        least_loss, best = float("inf"), net.state_dict()
        for _ in progress.track("training", range(epochs)):
            net.train()
            for rows in torch.randperm(len(truth)).tensor_split(-(-len(truth) // BATCH_ROWS)):
                optimiser.zero_grad()
                loss(net(histories[rows]), truth[rows]).backward()
                optimiser.step()
            validation_loss = loss(_logits(net, validation[0]), validation_truth).item()
            if validation_loss < least_loss:
                least_loss, best = validation_loss, deepcopy(net.state_dict())
    return safetensors.torch.save(best)


def probabilities(weights: bytes, histories: Histories) -> Floats:
    net = HistoryNet(histories.shape[1])
    net.load_state_dict(safetensors.torch.load(weights))
    return _logits(net, histories).double().sigmoid().numpy()


def _logits(net: HistoryNet, histories: Histories) -> Tensor:
    net.eval()
    with torch.no_grad():
        return torch.cat(
            [
                net(rows)
                for rows in torch.tensor(histories).tensor_split(len(histories) // SCORING_ROWS + 1)
            ]
        )
