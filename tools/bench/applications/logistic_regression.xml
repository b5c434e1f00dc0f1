<!-- Ten steps of gradient descent, each a product with the table and one with its transpose. -->
<graph name="logistic_regression">
  <input name="a" type="float" shape="n, m"/>
  <input name="labels" type="float" shape="n"/>
  <output name="o"/>
  <map out="none" shape="m">0.0</map>
  <repeat count="10">
    <carry name="weights" init="none" next="better" final="o"/>
    <matmul a="a" b="weights" out="scores"/>
    <map out="miss">1 / (1 + exp(-scores)) - labels</map>
    <matmul a="miss" b="a" out="slope"/>
    <map out="better">weights - 4 * slope / n</map>
  </repeat>
</graph>
