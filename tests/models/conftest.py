import pytest
from cohorts import cohort

from ramanlive.models import train


@pytest.fixture(scope="session")
def training():
    return cohort()


@pytest.fixture(scope="session")
def unseen():
    return cohort(seed=1)


@pytest.fixture(scope="session")
def model(training):
    return train(training, jobs=1)
