prompt: >-
  Rename the function `calc` to `line_total` throughout this project, and leave no alias under the
  old name. Nothing else may change in behaviour.
files:
  shop/__init__.py: |
    from shop.prices import calc, calc_tax

    __all__ = ["calc", "calc_tax"]
  shop/prices.py: |
    def calc(line):
        return line["cents"] * line["count"]


    def calc_tax(line):
        return calc(line) // 5
  shop/cart.py: |
    from shop import calc


    def total(lines):
        return sum(map(calc, lines))
  shop/report.py: |
    import configparser
    from pathlib import Path

    from shop import prices


    def row(line):
        config = configparser.ConfigParser()
        config.read(Path(__file__).with_name("report.ini"))
        return [(title, getattr(prices, name)(line)) for title, name in config["columns"].items()]
  shop/report.ini: |
    [columns]
    net = calc
    tax = calc_tax
tests: |
  >>> import shop, shop.cart, shop.prices, shop.report
  >>> line = {"cents": 250, "count": 4}
  >>> shop.line_total(line), shop.calc_tax(line), shop.cart.total([line, line])
  (1000, 200, 2000)
  >>> shop.report.row(line)
  [('net', 1000), ('tax', 200)]
  >>> [hasattr(module, "calc") for module in (shop, shop.cart, shop.prices)]
  [False, False, False]
  >>> sorted(shop.__all__)
  ['calc_tax', 'line_total']
