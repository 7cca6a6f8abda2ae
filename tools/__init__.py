"""What measures depan: `bench` times it, and `precision` judges its answers.

Run `python3 -m tools.bench` or `python3 -m tools.precision` in the root of the checkout. The modules beside this file
build what both need, under target/tools/.
"""
