import gzip


def gzipped(data):
    """With no time in it, so that a test's id is the same in every worker."""
    return gzip.compress(data, mtime=0)
