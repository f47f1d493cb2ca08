"""Files that the real TensorFlow wrote. They are kept between runs, since its import is slow."""

from . import envs
from .system import run

WRITE = """
import sys, tensorflow as tf
tf.train.Checkpoint(table=tf.Variable(tf.ones([4, 3]))).save(sys.argv[1] + "/checkpoint/model")
with tf.profiler.experimental.Profile(sys.argv[1] + "/traces"):
    tf.ones([9, 9]) @ tf.ones([9, 9])
"""


def written_by_tensorflow(name):
    """The folder `checkpoint` or `traces`, for a test to copy."""
    environment = envs.with_tensorflow()

    def build(path):
        run(environment / "bin/python", "-c", WRITE, path)
        (session,) = path.glob("traces/plugins/profile/*")
        session.rename(session.with_name("session"))

    versions = sorted(path.name for path in environment.glob("lib/*/site-packages/tensorflow*"))
    return envs.built("tensorflow-files", [WRITE, versions], build) / name
