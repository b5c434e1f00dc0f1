<!-- The shallow ice approximation: ice spreads down the slope of its surface by Glen's law, and gains snow where it lies high. -->
<graph name="glacier">
  <input name="a" type="float" shape="h, w"/>
  <input name="bed" type="float" shape="h, w"/>
  <output name="o"/>
  <repeat count="12">
    <carry name="ice" init="a" next="ice2" final="o"/>
    <map out="top">bed + ice</map>
    <map out="sx">top[:, 1:] - top[:, :-1]</map>
    <map out="sy">top[1:] - top[:-1]</map>
    <map out="thick">(ice[:-1, :-1] + ice[:-1, 1:] + ice[1:, :-1] + ice[1:, 1:]) / 4</map>
    <map out="steep">((sx[:-1] + sx[1:]) / 2) ** 2 + ((sy[:, :-1] + sy[:, 1:]) / 2) ** 2</map>
    <map out="ease">0.005 * thick ** 5 * steep</map>
    <map out="qx">(ease[:-1] + ease[1:]) / 2 * sx[1:-1]</map>
    <map out="qy">(ease[:, :-1] + ease[:, 1:]) / 2 * sy[:, 1:-1]</map>
    <map out="snow">min(0.05 * (top[1:-1, 1:-1] - 2), 0.01)</map>
    <map out="ice2[1:-1, 1:-1]">max(ice[1:-1, 1:-1] + qx[:, 1:] - qx[:, :-1] + qy[1:] - qy[:-1] + snow, 0)</map>
  </repeat>
</graph>
