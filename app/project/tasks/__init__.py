"""Every function that a background job runs.

Pages import these modules to name a job, so each function imports the heavy libraries that it needs itself.
"""
