"""Jobs from file to file in plain pandas, each written in another style. None knows of gpuops."""
