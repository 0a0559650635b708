"""One modality: its front end, then convolution, BiGRU and self-attention, and its own head."""

from typing import Any

from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from models.network.attention import Attention
from models.network.convolution import convolve
from models.network.padding import mean_over, valid_steps
from models.network.wheel import WheelLayer
from models.recipe import Recipe


class Encoder(nn.Module):
    def __init__(self, front_end: Any, recipe: Recipe, wheel: bool = False) -> None:
        super().__init__()
        self.front_end, width = front_end, recipe.width
        self.convolution = nn.Conv1d(front_end.width, width, 3, padding=1)
        self.gru = nn.GRU(width, width // 2, bidirectional=True)
        self.attention = Attention(width)
        self.dropout = nn.Dropout(recipe.dropout)
        outputs = len(recipe.emotions) or 1  # a tensor cannot be exported empty
        self.head = WheelLayer(width, recipe.emotions) if wheel else nn.Linear(width, outputs)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        """The sequence (batch, steps, width), its lengths, its mean and this modality's logits.

        The batch comes longest first. Whatever else the front end gives follows those.
        """
        vectors, lengths, *shared = self.front_end(inputs, lengths)
        sequence, mean = self.read(vectors, lengths)
        return sequence, lengths, mean, self.head(self.dropout(mean)), *shared

    def read(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The sequence and its mean, from the front end's vectors."""
        valid = valid_steps(lengths, vectors)
        vectors = self.dropout(vectors) * valid[..., None]  # the convolution reads past the end
        local = nn.functional.gelu(convolve(self.convolution, vectors))
        packed, _ = self.gru(pack_padded_sequence(local.transpose(0, 1), lengths.cpu()))
        sequence = local + pad_packed_sequence(packed)[0].transpose(0, 1)
        sequence = self.attention(sequence, sequence, lengths)
        return sequence, mean_over(sequence, valid)
