# shellcheck shell=sh
# Runs inside the base template's root, with the wheels in /wheels.
umask 022

pip install --quiet --no-index --no-deps --no-compile --no-cache-dir --ignore-installed --no-warn-script-location /wheels/*.whl
pip check
packages=$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
find "$packages/matplotlib" "$packages/mpl_toolkits" "$packages/numpy" "$packages/pandas" -name tests -type d -prune -exec rm -r {} +
# No kernel here has a debugger or completes names, so those are left to be compiled at their first use.
python3 -m compileall -q -x '/(debugpy|jedi/third_party)/' "$packages"

# Python looks only at its start for the folder into which pip installs a user's packages.
setpriv --reuid user --regid user --clear-groups env HOME=/home/user python3 -c '
import os, site
import matplotlib.font_manager
os.makedirs(site.getusersitepackages())'
