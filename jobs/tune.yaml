# Settings for tune.py. KEY=VALUE after the file's name overrides one:
#   ray job submit --working-dir . -- python jobs/tune.py jobs/tune.yaml data=/data/algebra out=/sweeps/algebra
# Any setting of `dllm train` may stand here too, and holds for every candidate. `dllm tune --settings` takes this file.
data: null        # a folder of tables, or one file of responses
out: null         # the sweep's folder: an absolute path or a URL. Submit the job again to resume.
sweep: diagnosis  # or assessment
trials: 12        # candidates, each tried at every noise level; null tries the whole grid
minutes: null     # a time budget for the search
noise_levels: [0, 0.05, 0.1, 0.15]
workers: 1        # Ray Train workers for each trial
grid: null        # the papers' grid, or for example {network.width: [16, 32], network.learning_rate: [0.01, 0.02]}
