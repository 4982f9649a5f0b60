# Run in this folder: trl sft --config sft.yaml --dataset_name "$PWD"
# No row is longer than 748 tokens. A lower limit cuts rows short.
# These rows top up a trained model. Run one short epoch, at about an eighth of the
# main run's peak learning rate, which is taken here to be 2e-05.
# In Rejoinder's one small study, repairs reduced looping as preference pairs, and not in
# a blend. Judge the result with `rejoinder battery`.
# Replace YOUR-MODEL with a folder or a name on the Hugging Face Hub.
model_name_or_path: YOUR-MODEL
max_length: 748
num_train_epochs: 1
report_to: none
per_device_train_batch_size: 1
per_device_eval_batch_size: 1
gradient_accumulation_steps: 8
dataset_name: json
dataset_test_split: validation
eval_strategy: epoch
learning_rate: 2.5e-06
output_dir: sft-model
