"""Tiny stand-ins for the packages of a GPU install, on indexes in a folder.

They keep what matters about the real ones: their names, their requirements, and the files that they share.
"""

import zipfile

LOCK = """# A stand-in lock.
cuda-toolkit==13.0.3 ; sys_platform == 'linux'
faiss-cpu==1.16.1
numpy==2.4.6
nvidia-cublas==13.1 ; sys_platform == 'linux'
nvidia-cudnn-cu13==9.24 ; sys_platform == 'linux'
torch==2.14.1
torchvision==0.29.1
"""
CUDA_12, CUDA_13 = (
    ["cuda-toolkit==12.6.3", "nvidia-cudnn-cu12"],
    ["cuda-toolkit==13.0.3", "nvidia-cudnn-cu13"],
)


def wheel(index, name, version, file=None, requires=(), content=None):
    """Write a wheel with one file, which by default holds the wheel's name and version."""
    stem = f"{name.replace('-', '_')}-{version}"
    path = index / name / f"{stem}-py3-none-any.whl"
    path.parent.mkdir(parents=True, exist_ok=True)
    metadata = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {line}" for line in requires)]
    files = {
        file or f"{name}/build": content or f"{name} {version}",
        f"{stem}.dist-info/METADATA": "\n".join(["Metadata-Version: 2.1", *metadata, ""]),
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{stem}.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in files.items():
            archive.writestr(member, text or "".join(f"{listed},,\n" for listed in files))
    links = (f'<a href="{other.name}">{other.name}</a>' for other in path.parent.glob("*.whl"))
    (path.parent / "index.html").write_text("<!DOCTYPE html>" + "".join(links))
    return path


def write_indexes(pypi, pytorch):
    for torch, vision in (("2.14.1", "0.29.1"), ("2.14.2", "0.29.2"), ("2.15.0", "0.30.0")):
        wheel(pypi, "torch", torch, requires=CUDA_13)
        wheel(pypi, "torchvision", vision, requires=["numpy", "torch"])
        if torch != "2.15.0":
            wheel(pytorch / "cu126", "torch", f"{torch}+cu126", requires=CUDA_12)
            wheel(pytorch / "cu126", "torchvision", f"{vision}+cu126", requires=["numpy", "torch"])
    wheel(pypi, "cuda-toolkit", "12.6.3", requires=["nvidia-cublas-cu12==12.6"])
    wheel(pypi, "cuda-toolkit", "13.0.3", requires=["nvidia-cublas"])
    wheel(pypi, "nvidia-cudnn-cu12", "9.10", "nvidia/cudnn/build")
    wheel(pypi, "nvidia-cudnn-cu13", "9.24", "nvidia/cudnn/build")
    wheel(pypi, "faiss-cpu", "1.16.1", "faiss/build")
    wheel(pypi, "faiss-gpu", "1.15.1", "faiss/build", ["numpy", "nvidia-cublas-cu12"])
    for name, versions in {
        "numpy": ("2.4.6", "2.5.0"),
        "nvidia-cublas": ("13.1", "13.2"),
        "nvidia-cublas-cu12": ("12.6", "12.9"),
        "nvidia-ml-py": ("13.0",),
        "prefect-ray": ("0.6.0",),
        "dvc-s3": ("3.3.0",),
    }.items():
        for version in versions:
            wheel(pypi, name, version)
