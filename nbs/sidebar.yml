website:
  sidebar:
    collapse-level: 1
    contents:
      - index.ipynb
      - section: Guides
        contents:
          - guides/01_tutorial.ipynb
          - guides/02_tables.ipynb
          - guides/03_images.ipynb
          - guides/04_own_loop.ipynb
          - guides/05_own_task.ipynb
          - guides/06_sweeps.ipynb
      - section: Results
        contents:
          - results/paper.ipynb
          - results/verdicts.ipynb
          - results/future_work.ipynb
          - results/choices.ipynb
          - results/few_labels.ipynb
          - results/speed.ipynb
      - section: The estimator
        contents:
          - api/12_estimator.ipynb
          - api/13_advice.ipynb
          - api/recipes/01_default.ipynb
          - api/teachers/00_graph.ipynb
          - api/teachers/01_inductive.ipynb
          - api/teachers/02_lesson.ipynb
          - api/10_fitting.ipynb
          - api/06_encoders.ipynb
          - api/11_modelfile.ipynb
      - section: The loop
        contents:
          - api/03_schedules.ipynb
          - api/08_training.ipynb
          - api/07_steps.ipynb
          - api/05_batches.ipynb
          - api/06_networks.ipynb
          - api/02_history.ipynb
          - api/recipes/00_paper.ipynb
      - section: Tasks
        contents:
          - api/tasks/00_base.ipynb
          - api/tasks/01_supervised.ipynb
          - api/tasks/02_noise.ipynb
          - api/tasks/03_reconstruction.ipynb
          - api/tasks/04_penalty.ipynb
          - api/tasks/05_consistency.ipynb
          - api/tasks/06_decoding.ipynb
      - section: Data
        contents:
          - api/data/00_datasets.ipynb
          - api/data/01_labels.ipynb
          - api/data/02_values.ipynb
          - api/data/03_columns.ipynb
          - api/data/04_delimited.ipynb
          - api/data/04_cells.ipynb
          - api/data/05_tables.ipynb
          - api/data/06_images.ipynb
          - api/data/07_scaling.ipynb
          - api/data/08_inputs.ipynb
      - section: Experiments
        contents:
          - api/experiments/00_settings.ipynb
          - api/experiments/01_run.ipynb
          - api/experiments/02_sweep.ipynb
          - api/experiments/03_studies.ipynb
          - api/experiments/04_speed.ipynb
          - api/experiments/05_problems.ipynb
          - api/experiments/06_trials.ipynb
          - api/experiments/07_timings.ipynb
      - section: Commands
        contents:
          - api/cli/00_paper.ipynb
          - api/cli/01_sources.ipynb
          - api/cli/02_models.ipynb
          - api/cli/03_demo.ipynb
          - api/cli/09_main.ipynb
          - api/20_plots.ipynb
          - api/21_report.ipynb
      - section: Support
        contents:
          - api/00_checks.ipynb
          - api/00_intervals.ipynb
          - api/01_files.ipynb
          - api/01_storage.ipynb
          - api/04_devices.ipynb
      - contributing.ipynb
