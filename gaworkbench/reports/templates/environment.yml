# conda env create -f environment.yml && conda activate notebooks
name: notebooks
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pip
  - pip:
      # Where gaworkbench was installed from. CI needs an address that it can reach, such as git+https://...
      - "gaworkbench @ SOURCE"
