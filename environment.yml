# From the repository's root: conda env create -f environment.yml && conda activate gaworkbench
name: gaworkbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget>=0.9
  - cloudpickle>=3.0
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jinja2>=3.1.2
  - jupyterlab>=4.2
  - latex2mathml>=3.77
  - loky>=3.4
  - matplotlib-base>=3.9
  - nbconvert>=7.16.5
  - networkx>=3.4
  - numba>=0.61
  - numpy>=2.0
  - openpyxl>=3.1
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=11.0
  - scipy>=1.15
  - tqdm>=4.66
  - webencodings>=0.5
  - pip
  - pip:
      - moocore>=0.1.7
      - --editable .
