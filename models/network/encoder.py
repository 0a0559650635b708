"""One modality: its front end, then convolution, BiGRU and self-attention, and its own head."""

from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from models.network.attention import Attention
from models.network.padding import mean_over, valid_steps


class Encoder(nn.Module):
    def __init__(self, front_end: nn.Module, front_width: int, width: int, emotions: int) -> None:
        super().__init__()
        self.front_end = front_end
        self.convolution = nn.Conv1d(front_width, width, 3, padding=1)
        self.gru = nn.GRU(width, width // 2, bidirectional=True)
        self.attention = Attention(width)
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(width, emotions)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The sequence (batch, steps, width), its lengths, its mean and this modality's logits.

        The batch comes longest first.
        """
        vectors, lengths = self.front_end(inputs, lengths)
        valid = valid_steps(lengths, vectors)
        vectors = self.dropout(vectors) * valid[..., None]  # the convolution reads past the end
        local = nn.functional.gelu(self.convolution(vectors.transpose(1, 2)))
        packed, _ = self.gru(pack_padded_sequence(local.permute(2, 0, 1), lengths.cpu()))
        sequence = local.transpose(1, 2) + pad_packed_sequence(packed)[0].transpose(0, 1)
        sequence = self.attention(sequence, sequence, lengths)
        mean = mean_over(sequence, valid)
        return sequence, lengths, mean, self.head(self.dropout(mean))
