"""Classifies songs in JSON Lines on Spark. Each song needs an `id`.

spark-submit --files PATH/lyricknn,PATH/my.model classify.py my.model INPUT OUTPUT
"""

import shlex
import sys

from pyspark import SparkContext, SparkFiles

# `classify` reads empty input as one empty song, so an empty partition produces this record.
EMPTY_PARTITION_RECORD = '{"id":"-","genre":null,"confidence":null,"reason":"empty"'


def get_shipped_files_directory(context: SparkContext) -> str:
    """Returns the directory in which a task finds the files from `--files`.

    A cluster puts them in each executor's working directory. A local master runs its tasks in the driver's process,
    and keeps the files in a temporary directory.
    """
    is_local_master = context.master.split("[")[0] == "local"
    return SparkFiles.getRootDirectory() if is_local_master else "."


def classify_songs(context: SparkContext, model_name: str, input_path: str, output_path: str) -> None:
    # Spark assigns one core to each task.
    arguments = ["./lyricknn", "classify", "--model", model_name, "--format", "json", "--threads", "1"]
    # Each record contains the model's path, so it stays relative.
    script = f"cd {shlex.quote(get_shipped_files_directory(context))} && exec {shlex.join(arguments)}"
    command = shlex.join(["sh", "-c", script])
    records = context.textFile(input_path).pipe(command, checkCode=True)
    records.filter(lambda record: not record.startswith(EMPTY_PARTITION_RECORD)).saveAsTextFile(output_path)


if __name__ == "__main__":
    with SparkContext(appName="lyricknn") as spark_context:
        classify_songs(spark_context, *sys.argv[1:])
