# Binder reads only this folder. postBuild installs crlkit itself, so this solve stays cached.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - charset-normalizer>=3
  - click>=8.1
  - filelock>=3.12
  - ipython>=8
  - ipywidgets>=8.1
  - jupyter_client>=8
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - nbformat>=5.9
  - numba>=0.60
  - numpy>=2.0
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=10.1
  - platformdirs>=4
  - pyyaml>=6
  - safetensors>=0.4.3
  - scikit-learn>=1.5
  - scipy>=1.13
  - pytorch-cpu>=2.11
  - tqdm>=4.66
  - traitlets>=5
  - zuko>=1.4
  - pip
