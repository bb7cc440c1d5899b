task: The test fails. Find out why and fix it.
files:
  prices.py: |
    def total(prices):
        return sum(prices[1:])
  test_prices.py: |
    from prices import total

    assert total([2, 3, 5]) == 10, f"expected 10, got {total([2, 3, 5])}"
    print("test passed")
turns:
  - expect: The test fails
    note: The reply holds a tool call, so the loop runs it and goes round again.
    say: I will run the test first.
    calls: [{bash: {command: python -B test_prices.py 2>&1 | tail -n 1}}]
  - expect: expected 10, got 8
    note: The model knows of the failure only because the loop wrote the result back.
    calls: [{bash: {command: cat prices.py}}]
  - expect: "prices[1:]"
    say: The slice skips the first price.
    calls:
      - bash: {command: "printf 'def total(prices):\\n    return sum(prices)\\n' > prices.py"}
      - bash: {command: python -B test_prices.py}
  - expect: test passed
    note: No tool call this time, so the loop ends.
    say: total() skipped the first price. I removed the slice, and the test passes.
check: python -B test_prices.py
