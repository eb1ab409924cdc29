"""The network whose parameters are in parameters.tar."""

import paddle.v2 as paddle

numbers = paddle.layer.data(name="numbers", type=paddle.data_type.dense_vector(3))
tags = paddle.layer.data(name="tags", type=paddle.data_type.sparse_binary_vector(6))
hidden = paddle.layer.fc(input=[numbers, tags], size=4)
probability = paddle.layer.fc(input=hidden, size=2, act=paddle.activation.Softmax())
