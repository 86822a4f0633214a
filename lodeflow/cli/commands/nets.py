"""Looking at a neural net."""

import re
from pathlib import Path
from typing import Annotated

import typer

from lodeflow.cli.console import out, tell
from lodeflow.cli.output import Destination, Format, FormatOption, OutputOption
from lodeflow.errors import ConfigError

commands = typer.Typer()


@commands.command()
def net(
    architecture: Annotated[
        str,
        typer.Argument(
            help="small, lenet5, alexnet, zfnet, vgg16, googlenet, resnet18; or a list of layers "
            "in YAML, or a file that holds one."
        ),
    ],
    input: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE",
            help="The images, as 64, 48x64 or 48x64x3: height, width and channels. By default "
            "those that the net was made for.",
        ),
    ] = None,
    classes: Annotated[int | None, typer.Option(min=1, help="How many outputs it has.")] = None,
    format: FormatOption = None,
    output: OutputOption = None,
) -> None:
    """Print each layer's output shape, parameters and FLOPs."""
    from lodeflow.config.nets import CnnSettings
    from lodeflow.nn.architectures import NATIVE, layers_of
    from lodeflow.nn.shapes import in_words, layer_table, place_all

    destination = Destination(format, output, source=architecture)
    chosen = CnnSettings.checked(architecture=_as_written(architecture)).architecture
    native = NATIVE[chosen if isinstance(chosen, str) else "small"]
    shape = _shape(input or str(native.side), native.channels)
    table = layer_table(place_all(layers_of(chosen, shape), shape, classes or native.classes))
    destination.write(table.drop("position"))
    (out.print if output is None and format in (None, Format.TABLE) else tell)(
        f"{table['parameters'].sum():,} parameters, and {table['flops'].sum():,} FLOPs for an "
        f"image of {in_words(shape)}."
    )


def _as_written(architecture: str) -> object:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    is_file = architecture.lower().endswith((".yaml", ".yml", ".json"))
    if is_file and not Path(architecture).is_file():
        raise ConfigError(f'There is no file "{architecture}".')
    try:
        content = YAML(typ="safe").load(Path(architecture) if is_file else architecture)
    except YAMLError as error:
        raise ConfigError(f"The architecture is not valid YAML: {error}") from None
    return content.get("architecture", content) if isinstance(content, dict) else content


def _shape(size: str, channels: int) -> tuple[int, int, int]:
    if not re.fullmatch(r"[1-9]\d{0,4}([xX,][1-9]\d{0,4}){0,2}", size):
        raise ConfigError(f'--input: "{size}" is not a size. Write one like 64, 48x64 or 48x64x3.')
    height, *rest = map(int, re.findall(r"\d+", size))
    return (rest[1] if len(rest) == 2 else channels), height, (rest[0] if rest else height)
