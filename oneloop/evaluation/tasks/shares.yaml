prompt: >-
  Invoices are sometimes a cent out. Find out why, and make the code follow docs/rounding.md.
files:
  docs/rounding.md: |
    # Splitting an amount

    1. Each party gets its exact share of the cents, rounded down.
    2. The cents left over go, one each, to the parties that lost most by that rounding.
       Of two that lost the same, the earlier one comes first.
    3. A refund, which is a negative amount, is split as the same charge would be, and then negated.

    Weights are whole numbers, and may be zero. Amounts of any size are split exactly.
  money.py: |
    def split(cents, weights):
        return [round(cents * weight / sum(weights)) for weight in weights]
  invoice.py: |
    from money import split


    def invoice(cents, nights_by_guest):
        return dict(zip(nights_by_guest, split(cents, list(nights_by_guest.values()))))
tests: |
  >>> from invoice import invoice
  >>> from money import split
  >>> split(100, [1, 1, 1]), split(10, [1, 2, 4]), split(1, [0, 1, 1]), split(0, [2, 3])
  ([34, 33, 33], [1, 3, 6], [0, 1, 0], [0, 0])
  >>> split(-100, [1, 1, 1])
  [-34, -33, -33]
  >>> split(10**18 + 1, [1, 1])
  [500000000000000001, 500000000000000000]
  >>> invoice(5, {"Ana": 1, "Bo": 1})
  {'Ana': 3, 'Bo': 2}
