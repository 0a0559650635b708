"""Pretrained front ends. Each turns a padded batch and its lengths into vectors and theirs."""

import random
from collections.abc import Iterable
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from models.network.attention import attend
from models.network.convolution import convolve
from models.network.padding import Unpadded, valid_steps
from models.recipe import FrontEnd
from streamer.bundle import Modality


class TextFrontEnd(nn.Module):
    """The first layers of a BERT-family encoder: a vector per token."""

    def __init__(self, spec: FrontEnd, pretrained: Any = None) -> None:
        super().__init__()
        pretrained = pretrained or AutoModel.from_pretrained(spec.pretrained)
        # Most words are too rare in the corpora to be moved safely.
        self.embeddings = pretrained.embeddings.requires_grad_(False)
        self.layers = pretrained.encoder.layer[: spec.layers]
        self.frozen = spec.frozen or 0
        self.layers[: self.frozen].requires_grad_(False)
        self.shared = 0  # the states after this many layers are given too, for the aspects part
        self.width: int = pretrained.config.hidden_size

    def forward(self, tokens: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        shared, _ = self.lower(tokens, lengths, self.shared)
        states = transform(self.layers[self.shared :], shared, lengths)
        return (states, lengths, shared) if self.shared else (states, lengths)

    def lower(self, tokens: Tensor, lengths: Tensor, depth: int) -> tuple[Tensor, Tensor]:
        states = self.embeddings(input_ids=tokens, token_type_ids=torch.zeros_like(tokens))
        return transform(self.layers[:depth], states, lengths), lengths

    def frozen_modules(self, depth: int) -> list[nn.Module]:
        return [self.embeddings, *self.layers[:depth]]

    def upper(self, states: Tensor, lengths: Tensor) -> Tensor:
        """What `forward` gives, from the frozen layers' output."""
        return transform(self.layers[self.frozen :], states, lengths)

    def feed_forwards(self) -> list[tuple[nn.Linear, nn.Linear]]:
        return [(layer.intermediate.dense, layer.output.dense) for layer in self.layers]


def transform(layers: Iterable[Any], states: Tensor, lengths: Tensor) -> Tensor:
    """The states after some BERT layers."""
    steps = Unpadded(lengths, states)
    states = steps.pack(states)
    for layer in layers:
        own = layer.attention.self
        three = steps.pad(_together(states, own.query, own.key, own.value))
        query, key, value = torch.split(three, own.all_head_size, dim=2)
        answer = attend(query, key, value, lengths, own.num_attention_heads)
        states = layer.attention.output(steps.pack(answer), states)
        states = layer.output(layer.intermediate(states), states)
    return steps.pad(states)


def _together(states: Tensor, *three: Any) -> Tensor:
    """Query, key and value as one product, so that their input is quantised once."""
    weight = torch.cat([linear.weight for linear in three])
    biases = [torch.zeros(len(x.weight)).to(weight) if x.bias is None else x.bias for x in three]
    return states @ weight.T + torch.cat(biases)


class _Standardise(nn.Module):
    """Scales each feature as the first training frames suggest: a few would drown the rest."""

    FRAMES = 10_000

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean, self.variance = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))
        self.seen = nn.Buffer(torch.zeros(()))

    def forward(self, states: Tensor, valid: Tensor) -> Tensor:
        if self.training and self.seen < self.FRAMES:
            frames = states.detach()[valid]
            self.seen.add_(len(frames))
            share = len(frames) / self.seen.item()
            self.mean.lerp_(frames.mean(0), share)
            self.variance.lerp_((frames - self.mean).square().mean(0), share)
        return (states - self.mean) * (self.variance + 1e-3).rsqrt()


class AudioFrontEnd(nn.Module):
    """The first layers of Whisper's encoder, on the turn's own length: a vector per 40 ms."""

    def __init__(self, spec: FrontEnd) -> None:
        super().__init__()
        pretrained = AutoModel.from_pretrained(spec.pretrained).encoder
        self.conv1, self.conv2 = pretrained.conv1, pretrained.conv2
        self.layers = pretrained.layers[: spec.layers]
        self.frozen = spec.frozen or 0
        # Training these on a few hours of actors only undoes what they know.
        for lowest in self.frozen_modules(max(1, self.frozen)):
            lowest.requires_grad_(False)
        self.width: int = pretrained.config.d_model
        self.standardise = _Standardise(self.width)
        self.positions = nn.Buffer(pretrained.embed_positions.weight.detach()[:800].clone())

    def forward(self, mel: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        states, lengths = self.lower(mel, lengths, self.frozen)
        return self.upper(states, lengths), lengths

    def lower(self, mel: Tensor, lengths: Tensor, depth: int) -> tuple[Tensor, Tensor]:
        states = functional.gelu(convolve(self.conv1, mel))
        states = functional.gelu(
            convolve(self.conv2, states * valid_steps(lengths, mel)[..., None])
        )
        lengths, steps = (lengths + 1) // 2, states.shape[1]
        # Training clips are short and turns are not, so later positions get their share.
        shifted = self.training and random.random() < 0.2
        first = random.randint(0, len(self.positions) - steps) if shifted else 0
        states = states + self.positions[first : first + steps]
        # Half Whisper's frame rate halves the work, and its layers read that as well.
        states, lengths = (states[:, :-1:2] + states[:, 1::2]) / 2, lengths // 2
        return self._transform(self.layers[:depth], states, lengths), lengths

    def upper(self, states: Tensor, lengths: Tensor) -> Tensor:
        states = self._transform(self.layers[self.frozen :], states, lengths)
        normed = functional.layer_norm(states, (self.width,))
        return self.standardise(normed, valid_steps(lengths, states))  # type: ignore[no-any-return]

    def frozen_modules(self, depth: int) -> list[nn.Module]:
        return [self.conv1, self.conv2, *self.layers[:depth]]

    def feed_forwards(self) -> list[tuple[nn.Linear, nn.Linear]]:
        return [(layer.fc1, layer.fc2) for layer in self.layers]

    def _transform(self, layers: Iterable[Any], states: Tensor, lengths: Tensor) -> Tensor:
        steps = Unpadded(lengths, states)
        states = steps.pack(states)
        for layer in layers:
            own, normed = layer.self_attn, layer.self_attn_layer_norm(states)
            three = steps.pad(_together(normed, own.q_proj, own.k_proj, own.v_proj))
            query, key, value = torch.split(three, self.width, dim=2)
            answer = attend(query, key, value, lengths, own.num_heads)
            states = states + own.out_proj(steps.pack(answer))
            states = states + layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(states))))
        return steps.pad(states)


class VideoFrontEnd(nn.Module):
    """An image network: a vector per face."""

    PIXELS = 96

    def __init__(self, spec: FrontEnd) -> None:
        super().__init__()
        self.image = timm.create_model(spec.pretrained, pretrained=True, in_chans=1, num_classes=0)
        self.image.to(memory_format=torch.channels_last)
        self.width: int = self.image.head_hidden_size  # type: ignore[assignment]

    def forward(self, faces: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        if torch.onnx.is_in_onnx_export():
            vectors = self._describe(faces.flatten(0, 1))
            return vectors.reshape(faces.shape[0], -1, self.width), lengths
        valid = valid_steps(lengths, faces)  # padding must not reach the batch statistics
        vectors = torch.zeros(*valid.shape, self.width, device=faces.device)
        vectors[valid] = self._describe(faces[valid])
        return vectors, lengths

    def _describe(self, faces: Tensor) -> Tensor:
        grey = faces[:, None].float()
        grey = grey - grey.mean((2, 3), keepdim=True)
        grey = grey / (grey.square().mean((2, 3), keepdim=True).sqrt() + 4)
        large = functional.interpolate(grey, (self.PIXELS, self.PIXELS), mode="bilinear")
        if self.training:
            return self.image(large)  # type: ignore[no-any-return]
        both: Tensor = self.image(
            torch.cat([large, large.flip(3)])
        )  # steadier with its mirror image
        return both.reshape(2, -1, self.width).mean(0)


class FeatureFrontEnd(nn.Module):
    """Vectors that were computed elsewhere."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.standardise, self.width = _Standardise(width), width

    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        return self.upper(vectors, lengths), lengths

    def upper(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        scaled: Tensor = self.standardise(vectors, valid_steps(lengths, vectors))
        return scaled.clamp(-5, 5)


class PhotographFrontEnd(FeatureFrontEnd):
    """A frozen image network's last two stages, each pooled: a vector per picture."""

    PIXELS = 224
    frozen = 1

    def __init__(self, spec: FrontEnd) -> None:
        image: Any = timm.create_model(
            spec.pretrained, pretrained=True, features_only=True, out_indices=(-2, -1)
        )
        super().__init__(sum(image.feature_info.channels()))
        self.image = image.requires_grad_(False).to(memory_format=torch.channels_last)

    def lower(self, pictures: Tensor, lengths: Tensor, _depth: int) -> tuple[Tensor, Tensor]:
        """From (batch, steps, PIXELS, PIXELS, 3) bytes in RGB."""
        config = self.image.pretrained_cfg
        mean, deviation = (torch.tensor(config[n], device=pictures.device) for n in ("mean", "std"))
        scaled = (pictures.flatten(0, 1) / 255 - mean) / deviation
        stages = self.image.eval()(scaled.permute(0, 3, 1, 2))
        # Most units are silent on most pictures; the root keeps the few loud ones from ruling.
        pooled = torch.cat([stage.relu().mean((2, 3)) for stage in stages], 1).sqrt()
        return pooled.reshape(*pictures.shape[:2], -1), lengths

    def frozen_modules(self, _depth: int) -> list[nn.Module]:
        return [self.image]


def front_end(modality: Modality, spec: FrontEnd) -> nn.Module:
    if spec.features:
        return FeatureFrontEnd(spec.features)
    if spec.photographs:
        return PhotographFrontEnd(spec)
    if modality == "text":
        return TextFrontEnd(spec)
    return AudioFrontEnd(spec) if modality == "audio" else VideoFrontEnd(spec)
