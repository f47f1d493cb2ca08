"""`firefox.py FOLDER FIREFOX GECKODRIVER`: goes from the tile to a chart, and prints its table."""

import os
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.expected_conditions import (
    frame_to_be_available_and_switch_to_it,
    invisibility_of_element_located,
    visibility_of_element_located,
)
from selenium.webdriver.support.wait import WebDriverWait

from .events import write_run
from .jupyter import Jupyter
from .pool import disable_unused_extensions

# No spare processes, and no optimising of code that runs once.
THRIFTY = {"dom.ipc.processPrelaunch.enabled": False, "javascript.options.ion": False}


def main(folder, firefox, geckodriver):
    os.environ |= {"SE_OFFLINE": "true", "HOME": folder}
    options = webdriver.FirefoxOptions()
    options.binary_location = os.path.realpath(firefox)
    options.add_argument("--headless")
    for name, value in THRIFTY.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(geckodriver)
    with Jupyter(Path(folder)) as jupyter, webdriver.Firefox(options, service) as browser:
        disable_unused_extensions(jupyter)
        write_run(jupyter.root / "logs")
        wait = WebDriverWait(browser, 60)

        def find(selector, by=By.CSS_SELECTOR):
            return wait.until(visibility_of_element_located((by, selector)))

        browser.set_window_size(1360, 900)
        browser.get(f"{jupyter.url}lab?token={jupyter.token}")
        tile = find("//*[contains(@class, 'jp-LauncherCard')][.//p='TensorBoard']", By.XPATH)
        wait.until(invisibility_of_element_located((By.ID, "jupyterlab-splash")))
        browser.execute_script("document.querySelector('.Toastify')?.remove()")
        tile.click()
        find("#tbhpc-panel input").send_keys(Keys.CONTROL + "a" + Keys.NULL, "logs", Keys.ENTER)
        wait.until(frame_to_be_available_and_switch_to_it((By.CLASS_NAME, "tbhpc-frame")))
        find("scalar-card line-chart canvas, scalar-card line-chart svg path")
        print(find("scalar-card tb-data-table-content-row").text)
        if pictures := os.environ.get("TB_HPC_SCREENSHOTS"):
            browser.save_screenshot(f"{pictures}/firefox.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
