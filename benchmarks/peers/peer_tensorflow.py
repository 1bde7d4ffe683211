"""TensorFlow's CPU kernels: the very operations that rung implements, called eagerly."""

from functools import partial

import tensorflow as tf
from workloads import WORKLOADS, Timer, time_on_host


def prepare(variant: str, name: str, elements: int) -> tuple[Timer, str]:
    tf.config.set_visible_devices([], "GPU")
    workload = WORKLOADS[name]
    x = tf.constant(workload.data(elements))
    arguments = {key: tf.constant(value) for key, value in workload.constants.items()} | workload.attributes
    arguments["inputs" if workload.op.startswith("FakeQuant") else "input"] = (
        tf.bitcast(x, tf.qint8) if workload.input_type == "i8" else x
    )
    if "Tout" in arguments:
        arguments["Tout"] = tf.as_dtype(arguments["Tout"])
    call = partial(getattr(tf.raw_ops, workload.op), **arguments)
    return partial(time_on_host, call), f"TensorFlow {tf.__version__}, {variant}"
