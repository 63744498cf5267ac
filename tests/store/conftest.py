from contextlib import closing

import pytest

from offhook.config.environment import Settings
from offhook.store.migrations import migrate
from offhook.store.store import Store


@pytest.fixture
def driver(database_env, tmp_path):
    return Settings.from_env(database_env | {"OFFHOOK_DATA_DIR": str(tmp_path / "data")}).driver()


@pytest.fixture
async def database(driver):
    async with Store.open(driver) as store:
        await store.connect()
        yield store.database


@pytest.fixture
def sql(driver):
    """This is a plain connection, inside one transaction."""
    with closing(driver.connect()) as connection:
        migrate(connection, driver)
        connection.run(driver.begin)
        yield connection
