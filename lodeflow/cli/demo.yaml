# Lodeflow's demo: a year of grocery purchases, from 84.51°'s "The Complete Journey".
# This is an ordinary project. Change a setting, and `lodeflow run` redoes only what it affects.

sources:
  sales:
    kind: transactions
    path: data/inbox/complete-journey/transactions.parquet
    columns:
      basket: basket_id
      item: product_id
      customer: household_id
      time: transaction_timestamp
      quantity: quantity
      amount: sales_value
    products:
      path: data/inbox/complete-journey/products.parquet
      item: product_id
      label: product_type
      hierarchy: [department, product_category, product_type]
    # Petrol and coupons are no groceries.
    where: not regexp_matches(concat(department, product_category), 'FUEL|COUPON')

steps:
  basket_rules:
    kind: rules
    input: sales
    level: product_type
    min_support: 0.002
    min_confidence: 0.25

  journeys:
    kind: sequences
    input: sales
    level: product_type
    min_support: 0.03
    max_gap: 30d
    max_length: 2  # longer ones run to millions

  customers: {kind: features, input: sales}

  # Three views of recency, frequency and spend. A segment keeps its id from run to run.
  tiers: {kind: segments, input: customers, method: kmeans, k: 5}
  tiers_ward: {kind: segments, input: customers, method: hierarchical, k: 5}
  outliers: {kind: segments, input: customers, method: dbscan}

  # Who was active at a cut-off, and then bought nothing for 28 days? The last cut-off is the test.
  history:
    kind: features
    input: sales
    label: {churn: 28d, cutoffs: [2017-11-06, 2017-12-04]}

  churn: {kind: svm, input: history, target: churn}
  at_risk: {kind: score, input: customers, model: churn}

  churn_cnn: {kind: cnn, input: history, target: churn}
  at_risk_cnn: {kind: score, input: customers, model: churn_cnn}
