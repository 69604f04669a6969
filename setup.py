"""Builds gaze_search, for pip and for colcon."""

from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

manifest = ElementTree.parse("package.xml")

setup(
    name="gaze_search",
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license=manifest.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=["gaze_search*"]),
    package_data={"gaze_search": ["py.typed", "data/*", "**/*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/gaze_search"]),
        ("share/gaze_search", ["package.xml"]),
        ("share/gaze_search/launch", glob("launch/*.launch.py")),
        ("share/gaze_search/config", glob("config/*.*")),
        ("share/gaze_search/config/heads", glob("config/heads/*.yaml")),
    ],
    install_requires=[
        "filelock",
        "jinja2",
        "joblib>=1.4",
        "matplotlib>=3.7",
        "numba>=0.59",
        "numpy>=1.23",
        "opencv-python>=4.7",
        "openvino>=2025.1",
        "pillow>=10.1",
        "platformdirs",
        "pot",
        "psutil",
        "pyyaml",
        "rapidfuzz>=3",
        "rosbags>=0.10",
        "safetensors>=0.4",
        "scikit-learn>=1.2",
        "scipy",
        "timm",
        "torch>=2.5",
        "torchvision",
        "tqdm",
        "transformers>=4.56",
        "ultralytics>=8.4",
    ],
    extras_require={
        "ros": ["ros-rclpy[fastrtps]==9.1.2", "ros-common-interfaces", "ros-ament-index-python"],
        "pcs": ["accelerate>=1.0", "beautifulsoup4>=4.11", "trueskill"],
        "test": ["hypothesis", "multimatch-gaze", "pytest"],
        "lint": ["import-linter", "mypy", "ruff", "types-psutil", "types-PyYAML", "types-tqdm"],
    },
    entry_points={
        "console_scripts": [
            "gaze-search = gaze_search.cli.main:main",
            "gaze-search-node = gaze_search.nodes.main:main",
        ]
    },
)
