"""The layer shapes of published networks, with random weights. Each function returns its outputs."""

from collections.abc import Callable

import numpy as np
from calibrated_model import RELU, RELU6, Net, Value
from model_builder import options


def with_skip(net: Net, x: Value, y: Value) -> Value:
    return net.apply("ADD", [x, y], options("Add")) if x.real.shape == y.real.shape else y


def times(net: Net, a: Value, b: Value) -> Value:
    return net.apply("MUL", [a, b], options("Mul"))


def efficientnet_lite0(net: Net) -> list[Value]:
    x = net.conv(net.input(1, 224, 224, 3), 32, 3, 2, RELU6)
    x = net.conv(net.depthwise(x, 3, 1, RELU6), 16)
    stages = [(3, 2, 24, 2), (5, 2, 40, 2), (3, 2, 80, 3), (5, 1, 112, 3), (5, 2, 192, 4), (3, 1, 320, 1)]
    for size, first_stride, filters, repeats in stages:
        for stride in [first_stride] + [1] * (repeats - 1):
            wide = net.depthwise(net.conv(x, 6 * x.channels, fused=RELU6), size, stride, RELU6)
            x = with_skip(net, x, net.conv(wide, filters))
    x = net.mean(net.conv(x, 1280, fused=RELU6), 1, 2)
    return [net.dense(net.move("RESHAPE", x, [1, 1280]), 1000)]


def mobilenet_v3_large(net: Net) -> list[Value]:
    def swish(x: Value) -> Value:
        return net.apply("HARD_SWISH", [x])

    def excite(x: Value) -> Value:
        gate = net.conv(net.conv(net.mean(x, 1, 2), -(-x.channels // 32) * 8, fused=RELU), x.channels)
        three, sixth = (net.tensor(np.array([number], np.float32), True) for number in (3, 1 / 6))
        gate = net.apply("ADD", [gate, three], options("Add", fusedActivationFunction=RELU6))
        return times(net, x, times(net, gate, sixth))

    x = swish(net.conv(net.input(1, 224, 224, 3), 16, 3, 2))
    # The filter's size, the channels inside and after, and the stride.
    blocks = [
        (3, 16, 16, 1),
        (3, 64, 24, 2),
        (3, 72, 24, 1),
        (5, 72, 40, 2),
        (5, 120, 40, 1),
        (5, 120, 40, 1),
    ]
    blocks += [(3, 240, 80, 2), (3, 200, 80, 1), (3, 184, 80, 1), (3, 184, 80, 1), (3, 480, 112, 1)]
    blocks += [(3, 672, 112, 1), (5, 672, 160, 2), (5, 960, 160, 1), (5, 960, 160, 1)]
    for index, (size, inside, filters, stride) in enumerate(blocks):
        if index < 6:
            wide = net.depthwise(net.conv(x, inside, fused=RELU) if index else x, size, stride, RELU)
        else:
            wide = swish(net.depthwise(swish(net.conv(x, inside)), size, stride))
        x = with_skip(net, x, net.conv(excite(wide) if size == 5 or filters == 112 else wide, filters))
    x = swish(net.conv(net.mean(swish(net.conv(x, 960)), 1, 2), 1280))
    return [net.move("RESHAPE", net.conv(x, 1001), [1, 1001])]


def yolo_v5n(net: Net) -> list[Value]:
    """At 320 pixels, up to the three heads."""

    def conv(x: Value, filters: int, size: int = 1, stride: int = 1) -> Value:
        y = net.conv(x, filters, size, stride)
        return times(net, y, net.apply("LOGISTIC", [y]))

    def stage(x: Value, filters: int, repeats: int = 1, skips: bool = False) -> Value:
        y = conv(x, filters // 2)
        for _ in range(repeats):
            inner = conv(conv(y, filters // 2), filters // 2, 3)
            y = with_skip(net, y, inner) if skips else inner
        return conv(net.concat(y, conv(x, filters // 2)), filters)

    levels = [conv(net.input(1, 320, 320, 3), 16, 6, 2)]
    for filters, repeats in (32, 1), (64, 2), (128, 3), (256, 1):
        levels.append(stage(conv(levels[-1], filters, 3, 2), filters, repeats, True))
    pools = [conv(levels[4], 128)]
    for _ in range(3):
        pools.append(net.pool("MAX_POOL_2D", pools[-1], 5, 1))
    coarse = conv(conv(net.concat(*pools), 256), 128)
    middle = conv(stage(net.concat(net.double("RESIZE_NEAREST_NEIGHBOR", coarse), levels[3]), 128), 64)
    heads = [stage(net.concat(net.double("RESIZE_NEAREST_NEIGHBOR", middle), levels[2]), 64)]
    for side in middle, coarse:
        heads.append(stage(net.concat(conv(heads[-1], side.channels, 3, 2), side), 2 * side.channels))
    return [net.apply("LOGISTIC", [net.conv(head, 255)]) for head in heads]


def unet(net: Net) -> list[Value]:
    def twice(x: Value, filters: int) -> Value:
        return net.conv(net.conv(x, filters, 3, fused=RELU), filters, 3, fused=RELU)

    skips = [twice(net.input(1, 128, 128, 3), 16)]
    for filters in 32, 64, 128, 256:
        skips.append(twice(net.pool("MAX_POOL_2D", skips[-1], 2, 2), filters))
    x = skips.pop()
    for skip in reversed(skips):
        x = twice(net.concat(net.up_conv(x, skip.channels), skip), skip.channels)
    return [net.conv(x, 3)]


def transformer(net: Net) -> list[Value]:
    """An encoder of BERT-mini's size, on 128 embedded tokens."""
    tokens, width, heads = 128, 256, 4

    def normalize(x: Value) -> Value:
        mean = net.mean(x, 2)
        variance = net.mean(net.apply("SQUARED_DIFFERENCE", [x, mean]), 2)
        y = times(net, net.apply("SUB", [x, mean], options("Sub")), net.apply("RSQRT", [variance]))
        y = times(net, y, net.tensor(1 + net.noise([width], 0.1), True))
        return net.apply("ADD", [y, net.tensor(net.noise([width], 0.1), True)], options("Add"))

    def split(x: Value) -> Value:
        by_head = net.move("RESHAPE", net.dense(x, width), [1, tokens, heads, width // heads])
        return net.move("TRANSPOSE", by_head, [0, 2, 1, 3])

    x = net.input(1, tokens, width)
    for _ in range(4):
        scores = net.apply("BATCH_MATMUL", [split(x), split(x)], options("BatchMatMul", adjY=True))
        weights = net.softmax(times(net, scores, net.tensor(np.array([0.125], np.float32), True)))
        mixed = net.apply("BATCH_MATMUL", [weights, split(x)], options("BatchMatMul"))
        mixed = net.move("RESHAPE", net.move("TRANSPOSE", mixed, [0, 2, 1, 3]), [1, tokens, width])
        x = normalize(with_skip(net, x, net.dense(mixed, width)))
        hidden = net.apply("GELU", [net.dense(x, 4 * width)], options("Gelu"))
        x = normalize(with_skip(net, x, net.dense(hidden, width)))
    return [x]


ARCHITECTURES: list[Callable[[Net], list[Value]]] = [
    efficientnet_lite0,
    mobilenet_v3_large,
    yolo_v5n,
    unet,
    transformer,
]
